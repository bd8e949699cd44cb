"""What each feature costs by itself."""
