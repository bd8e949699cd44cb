"""The retail domain of τ²-bench, with its policy written as rules and its ground-truth calls played by a script.

This is a replay and not a benchmark score: no model chooses a call. The data set is not part of the project. Point
CHECKREIN_TEST_DATA at a folder that holds tau2-retail/db.json and tau2-retail/tasks.json.
"""
