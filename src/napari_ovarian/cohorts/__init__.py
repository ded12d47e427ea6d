"""Tables, folders and labels, and the checks that they must pass."""
