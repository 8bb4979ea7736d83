"""The model of `review`: general ability, plus a student's own strength in each topic."""
