"""The judge: the one rule for whether two versions differ, whatever the evidence."""
