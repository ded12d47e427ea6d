"""What a laboratory can edit: its immunostain panel, and the items of its reports."""
