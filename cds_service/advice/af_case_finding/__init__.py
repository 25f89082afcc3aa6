"""Who may have AF that nobody has coded, or an anticoagulant that nothing explains."""
