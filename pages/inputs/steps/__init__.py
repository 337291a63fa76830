"""The Prepare tab: a form for each kind of step, its preview, and the list of steps."""
