"""Rules for what pandas and other libraries have changed."""
