"""The forms that a program takes."""
