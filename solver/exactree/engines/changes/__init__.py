"""Where two systems answer differently: the regions, and how many inputs they hold."""
