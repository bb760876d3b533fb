"""Another table checked against the rules, and two theories compared."""
