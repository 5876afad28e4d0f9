"""The user's hand: contours, clicks and exact outlines."""
