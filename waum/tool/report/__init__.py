"""What the commands tell about a user's crowd: the tables, and the report's page."""
