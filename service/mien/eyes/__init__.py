"""What the eyes do: whether they are shut, and when they blink."""
