"""What exactree solves: problems, questions, costs, trees and their logical encodings."""
