"""The teacher's side of the graded assignment. `make handout` leaves this folder out."""
