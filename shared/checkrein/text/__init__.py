"""Text from outside, made safe to shorten and to show."""
