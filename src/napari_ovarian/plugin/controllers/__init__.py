"""The state of a worklist and of teaching, which outlives the docks. There are no widgets here."""
