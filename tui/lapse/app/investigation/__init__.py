"""The screen on which one transcript is investigated, with a module for each region."""
