# kernrig sees that the module uses sockets, and builds a kernel with a network. The guest gets the host's curl.
name: hello-tcp
modules: [{ path: ., params: { port: 8080 } }]
tools: [curl]
tests:
  - name: answers until it is unloaded
    steps:
      - run: curl -sS http://localhost:8080/
        expect: { stdout: hello from the kernel }
      - unload: hello_tcp
      - run: curl -sS http://localhost:8080/
        expect: { exit: 7 }
