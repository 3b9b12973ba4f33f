from statewell_server.cli import main

main(prog_name="statewell")
