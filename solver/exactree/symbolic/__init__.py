"""Work on rule systems that never lists their inputs. The state is what remains of the rules."""
