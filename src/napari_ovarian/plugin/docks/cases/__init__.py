"""The Cases dock: a worklist, read blind, with stains, reports and agreement."""
