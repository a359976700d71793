"""One interview over every kind of question, and its outside rival."""
