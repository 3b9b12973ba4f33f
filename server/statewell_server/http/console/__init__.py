"""The console: web pages that show what is stuck, and mend it."""
