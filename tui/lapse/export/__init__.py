"""What people take away from an investigation."""
