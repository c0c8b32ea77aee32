// The least that a proxy on Node can add: it passes the bytes on, and reads none of them.
import { createServer, request } from "node:http";

const [upstream, port] = process.argv.slice(2);

createServer((incoming, outgoing) => {
  const { method, headers, url } = incoming;
  incoming.pipe(
    request(upstream + url, { method, headers }, (reply) =>
      reply.pipe(outgoing.writeHead(reply.statusCode, reply.headers)),
    ),
  );
}).listen(Number(port), "127.0.0.1");
