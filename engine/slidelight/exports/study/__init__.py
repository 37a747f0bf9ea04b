"""A study’s results folder, and the tables that it shares with the window, the command line and the library."""
