"""The `tree` tracker."""
