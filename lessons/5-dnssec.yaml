format: 1
study: dnssec
title: Following a DNSSEC chain, then breaking it
about: |
  Encryption hides an answer on its way. A signature proves who wrote it.

  The lab has a signed Internet of its own: a root, the top-level domain dnslab, and zones below it.
  We follow the chain of trust from that root to one address, see what one wrong bit does, and
  measure what the checking costs.

parameters: {duration: 10s, rate: 300, algorithm: p256}
profiles:
  smoke: {duration: 1s}

defaults:
  group: validation
  servers:
    internet: {zones: 10, denial: nsec, algorithm: "${algorithm}"}
    unbound: {upstream: internet, count_verifications: true}
  # Each name is new, so no cache has it, and its answer has a new signature.
  load: {engine: native, target: unbound, list: fresh, random_label: true, rate: "${rate}", duration: "${duration}"}

scenarios:
  - {id: checking, title: Checking}
  - id: trusting
    title: Not checking
    servers:
      unbound: {validate: false}

claims:
  - id: checking-costs
    text: Checking signatures costs CPU on a cache miss.
    metric: cpu_us_per_answer
    relation: higher
    of: [checking, trusting]

lesson:
  goal: Follow a chain of trust, and diagnose a failure that DNSSEC causes.
  dashboard: resolver
  exercises: docs/lessons/5-dnssec.md
  steps:
    - title: The root's keys
      say: The resolver is told one thing, the fingerprint of a key of the root. We ask the root server for its keys.
      scenario: checking
      config: "^trust-anchor:"
      commands:
        - dig @$INTERNET +noall +answer +dnssec +nocrypto . DNSKEY
      # Lifetimes, dates and the signatures' own bytes.
      hide: '\b\d+ IN|\d+ \d+ \d+ \d{14} \d{14}|\[omitted\]'
      outcomes:
        - when: RRSIG DNSKEY
          explain: |
            Follow the key ids. The anchor names the key-signing key (KSK), whose flags are 257. It signs both keys:
            that is the RRSIG record. The zone-signing key (ZSK), with the flags 256, signs the rest of the zone.

    - title: From the root to dnslab
      say: A parent vouches for its child with a DS record, the fingerprint of the child's KSK.
      scenario: checking
      commands:
        - dig @$INTERNET +noall +answer +dnssec +nocrypto dnslab. DS
        - dig @$UNBOUND +noall +answer +dnssec +nocrypto dnslab. DNSKEY
      hide: '\b\d+ IN|\d+ \d+ \d+ \d{14} \d{14}|\[omitted\]'
      outcomes:
        - when: (?s)RRSIG DS.*RRSIG DNSKEY
          explain: |
            The root's ZSK signed the DS record. That record names the child's KSK, which signs
            the child's keys. Trust has moved one level down.

    - title: Down to an address
      say: The same link repeats at each level. delv fetches them all, and checks them itself against the anchor.
      scenario: checking
      commands:
        - delv @$UNBOUND -a $ANCHOR +rtrace +nocrypto www.signed.dnslab
      hide: '\b\d+ IN|\d+ \d+ \d+ \d{14} \d{14}|\[omitted\]'
      outcomes:
        - when: fully validated
          explain: |
            It worked upwards from the address, through two DS records and three sets of keys, to the one key that
            it trusts. Every signature held.

    - title: One wrong bit
      say: |
        The zone broken.dnslab has the same chain.
        But in the signature on the address of www, one bit is flipped. The address itself is right.
      ask: What does the resolver tell its client?
      scenario: checking
      commands:
        - dig @$UNBOUND +noall +comments +answer www.broken.dnslab
      hide: '^;; (Got answer|OPT PSEUDO|ANSWER SECTION).*|^; EDNS.*|\b\d+ IN'
      outcomes:
        - when: "status: NOERROR"
          guess: The address
          explain: |
            The resolver passed on an answer whose signature is wrong. A validating resolver would refuse it, so this
            resolver is not validating.
        - when: "status: NXDOMAIN"
          guess: That the name does not exist
          explain: That would be a lie, and needs a signed proof of its own. The lab's zones are not as this lesson expects.
        - when: "status: SERVFAIL"
          guess: That it failed, with no address
          explain: |
            SERVFAIL. The resolver cannot tell a flipped bit from a forgery, so it gives nothing. To its users,
            a zone with a bad signature is simply down.

    - title: The same, with checking disabled
      say: A client can set the CD bit, which asks the resolver to hand over what it got, unchecked.
      ask: What comes back now?
      scenario: checking
      commands:
        - dig @$UNBOUND +noall +comments +answer +cd www.broken.dnslab
      hide: '^;; (Got answer|OPT PSEUDO|ANSWER SECTION).*|^; EDNS.*|\b\d+ IN'
      outcomes:
        - when: "status: SERVFAIL"
          guess: The same failure
          explain: Then the signature is not the only trouble. The resolver could not get the answer at all.
        - when: '(?s)status: NOERROR.* IN A '
          guess: The address
          explain: |
            The address was there all along. The flags have cd and lack ad, the mark of a validated answer.

            This is how to diagnose a SERVFAIL: if it goes away with +cd, the cause is DNSSEC.

    - title: What the checking costs
      say: We ask 300 new names a second. No cache has them, so each answer brings a signature that the resolver has never seen.
      ask: With checking on, what does an answer cost the resolver?
      claim: checking-costs
      chart: [p50_ms]
      metrics: [verifications_per_answer, p50_ms]
      outcomes:
        - when: higher
          guess: More CPU time
          explain: |
            The resolver made {verifications_per_answer of checking} for each answer. It does not walk the chain
            again, since the keys that it has checked stay in its cache.

            An answer from the cache needs no check at all, and most real answers come from there. Others need
            several: one from a zone whose keys are not cached yet, or a proof with NSEC3 that a name does not exist.
        - when: same
          guess: About the same
          explain: |
            The resolver made {verifications_per_answer of checking} for each answer, since the keys that it has checked
            stay in its cache. Beside the work of fetching the answer, this trial could not tell that from noise.
        - when: lower
          guess: Less CPU time
          explain: |
            A check is extra work, and the resolver made {verifications_per_answer of checking} for each answer. So suspect
            the first trial: the machine was probably busier then.
