"""The console, in a real Chromium. What a page does is checked at the target."""
