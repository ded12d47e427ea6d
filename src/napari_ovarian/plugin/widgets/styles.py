"""Style sheets and notices that the docks share."""

RESEARCH_USE = "For research only. Not for patient care."
HEADING = "font-weight: bold;"
SMALL = "font-size: 8pt;"
WARNING = "border-left: 3px solid #E69F00; padding-left: 4px;"
