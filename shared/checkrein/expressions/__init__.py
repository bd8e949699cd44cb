"""The two small languages of the config: CEL for values and conditions, and templates for text.

Both are checked when the file is loaded, and both see plain data only.
"""
