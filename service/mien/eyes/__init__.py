"""What the eyes do: how open they are, where they look, and when they blink or wink."""
