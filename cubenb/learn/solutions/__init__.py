"""Model answers to the course's exercises. Nothing but `learn.solution` imports them."""
