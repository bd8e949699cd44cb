"""A seeded simulation: the real services and shell, on virtual time, with a faulty world around them.

A seed fixes the shape of the deployment, the workload and every fault, so a failure replays exactly.
"""
