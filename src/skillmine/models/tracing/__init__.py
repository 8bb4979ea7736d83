"""Knowledge tracing: a student's next answer and present mastery, from their practice so far."""
