from exactree.io.trees.outline import reply_label as reply_label
