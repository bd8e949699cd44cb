"""What can happen to a call, one subject to a file. `machine.py` decides which comes next. All of it is pure."""
