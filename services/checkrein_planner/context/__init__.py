"""What the model is shown: its tools, and as much of the transcript as its window holds."""
