"""Cases, readers' calls and their agreement."""
