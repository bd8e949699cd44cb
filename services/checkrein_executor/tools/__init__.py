"""The kinds of tool, each behind `Runtime`. A new kind is one module here and one line in `registry`."""
