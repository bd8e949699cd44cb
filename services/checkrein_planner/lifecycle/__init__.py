"""What can happen to a run, one subject to a file. `machine.py` decides which comes next. All of it is pure."""
