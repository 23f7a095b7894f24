format: 1
study: encryption
title: What does encryption cost?
about: |
  Most DNS travels in the clear, over UDP. DNS over TLS (DoT) hides it from the network, but needs a
  TCP connection and a TLS session beneath it.

  First we look at one query of each kind, byte by byte. Then we load one core of BIND, and find
  out how much of the cost is TCP's and how much is the encryption's.

parameters: {duration: 10s, connections: 20}
profiles:
  smoke: {duration: 1s}

defaults:
  group: transports
  load: {engine: dnsperf, connections: "${connections}", duration: "${duration}"}

scenarios:
  - {id: udp, title: UDP, load: {transport: udp}}
  - {id: tcp, title: TCP, load: {transport: tcp}}
  - {id: dot, title: DoT, load: {transport: dot}}

# CPU time for each answer is the server's own cost, even where the generator is the limit.
claims:
  - {id: tcp-costs, text: An answer costs more CPU over TCP than over UDP., metric: cpu_us_per_answer, relation: higher, of: [tcp, udp]}
  - {id: tls-costs, text: An answer costs more CPU over DoT than over TCP., metric: cpu_us_per_answer, relation: higher, of: [dot, tcp]}

lesson:
  goal: Tell what TCP costs a server from what TLS costs it.
  exercises: docs/lessons/1-encryption.md
  steps:
    - title: One query over UDP
      say: One datagram goes out and one comes back. These are the bytes that the pod's socket has just carried.
      wire: udp
    - title: One query over TCP
      say: |
        TCP opens a connection first, and acknowledges what it gets.
        The messages are the same, each behind two bytes that give its length.
      wire: tcp
    - title: One query over DoT
      say: After TCP's handshake comes that of TLS. Then the same messages follow, encrypted.
      wire: dot

    - title: The cost of a connection
      say: |
        dnsperf now asks as fast as BIND answers, first over UDP and then over TCP.
        Its connections stay open, so there are hardly any handshakes.
      ask: Over TCP, how much CPU time does BIND spend on each answer?
      claim: tcp-costs
      metrics: [qps]
      outcomes:
        - when: higher
          guess: More than over UDP
          explain: |
            Nothing is encrypted yet, and the price has already gone up. For a stream, the kernel keeps
            sequence numbers, timers and acknowledgements, and BIND has to cut the bytes back into messages.

            BIND gave {qps of udp} over UDP, and {qps of tcp} over TCP.
        - when: same
          guess: About the same
          explain: |
            A stream has more state to keep, but on a busy connection several messages share one packet.
            In this trial there was no clear difference.

            BIND gave {qps of udp} over UDP, and {qps of tcp} over TCP.
        - when: lower
          guess: Less than over UDP
          explain: |
            That can happen. Over UDP each message is a packet of its own, while on a busy connection
            several share one packet, which can save more than the stream costs.

            BIND gave {qps of udp} over UDP, and {qps of tcp} over TCP.

    - title: The cost of the encryption
      say: Now the same connections carry TLS. The trial over TCP stands, for comparison.
      ask: Over DoT, how much CPU time does BIND spend on each answer?
      claim: tls-costs
      metrics: [qps]
      outcomes:
        - when: higher
          guess: More than over TCP
          explain: |
            Each message is now decrypted or encrypted, checked, and copied once more on its way. So an
            answer took {cpu_us_per_answer of udp} over UDP, {cpu_us_per_answer of tcp} over TCP and {cpu_us_per_answer of dot} over DoT.

            That is with connections kept open. Lesson 4 shows what a handshake costs.
        - when: same
          guess: About the same
          explain: |
            Once a session exists, TLS only runs a symmetric cipher over some tens of bytes, which most
            processors do in hardware. This trial could not tell that from noise: an answer took
            {cpu_us_per_answer of udp} over UDP, {cpu_us_per_answer of tcp} over TCP and {cpu_us_per_answer of dot} over DoT.

            That is with connections kept open. Lesson 4 shows what a handshake costs.
        - when: lower
          guess: Less than over TCP
          explain: |
            Encryption is extra work, so something else must have changed by more. Messages may have been
            sent in larger batches, or the machine was busier during the trial over TCP. An answer took
            {cpu_us_per_answer of udp} over UDP, {cpu_us_per_answer of tcp} over TCP and {cpu_us_per_answer of dot} over DoT.

            Repeats would tell those two apart. Lesson 4 shows what a handshake costs.
