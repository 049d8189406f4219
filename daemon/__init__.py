"""The wiring: config, watcher, controller, queue, supervisor, command line and web page."""
