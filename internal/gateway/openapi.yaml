openapi: 3.0.3
info:
  title: hotgraph gateway
  version: "1"
  license: {name: Apache-2.0}
  description: >-
    One agent's calls to a hotgraph cluster. The gateway signs each request and verifies each answer.
    A status of 4XX or 503 means that the call was not run, and 504 that it may have been.
    A graph or an agent is NAME in the caller's organisation, or ORG/NAME. A name with a "/" of its own needs the long form.
servers: [{url: /}]
security: [{bearer: []}]

paths:
  /v1/submit:
    post:
      operationId: submit
      summary: Commit a graph, all or nothing
      description: The same graph again is no error. Another under that name is.
      parameters:
        - &key {$ref: "#/components/parameters/key"}
        - {name: name, in: query, schema: {type: string}, description: "The graph's name, whatever the file says."}
        - &inputs {name: inputs, in: query, schema: {$ref: "#/components/schemas/Inputs"}}
      requestBody: &graphFile
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/GraphFile"}}
          application/yaml: {schema: {$ref: "#/components/schemas/GraphFile"}}
      responses:
        "200": {description: The graph is committed., content: {application/json: {schema: {$ref: "#/components/schemas/Submitted"}}}}
        <<: &problems
          4XX: {$ref: "#/components/responses/Refused"}
          "503": {$ref: "#/components/responses/Busy"}
          "504": {$ref: "#/components/responses/Unknown"}
          5XX: {$ref: "#/components/responses/Broken"}
  /v1/add:
    post:
      operationId: add
      summary: Add tasks to a running graph, all or none
      parameters:
        - *key
        - &graph {name: graph, in: query, required: true, schema: {type: string}}
        - {name: if_revision, in: query, schema: {$ref: "#/components/schemas/IfRevision"}}
        - *inputs
      requestBody: *graphFile
      responses: &revised
        "200": {description: The graph's new revision., content: {application/json: {schema: {$ref: "#/components/schemas/Revised"}}}}
        <<: *problems
  /v1/rerun:
    post:
      operationId: rerun
      summary: Run a failed or cancelled graph again, keeping what succeeded
      description: With if_revision, repeating the call changes nothing.
      parameters: [*key]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/RerunCall"}}}}
      responses: *revised
  /v1/cancel:
    post:
      operationId: cancel
      summary: Cancel a task, or a whole graph
      parameters: [*key]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/CancelCall"}}}}
      responses: &transition
        "200": {description: The state that the call left., content: {application/json: {schema: {$ref: "#/components/schemas/Transition"}}}}
        <<: *problems
  /v1/delete:
    post:
      operationId: delete
      summary: Delete a graph that has ended, with its results and events
      parameters: [*key]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/DeleteCall"}}}}
      responses:
        "200": {description: There is no such graph now., content: {application/json: {schema: {$ref: "#/components/schemas/Deletion"}}}}
        <<: *problems

  /v1/graph:
    get:
      operationId: getGraph
      summary: Read a graph, or wait for its end
      parameters:
        - *graph
        - {name: wait, in: query, schema: {$ref: "#/components/schemas/Wait"}, description: "Answer once the graph has ended, or after this long."}
        - &local {name: local, in: query, schema: {type: boolean}, description: "Take one validator's word, which may be stale and is not proved."}
      responses:
        "200": {description: The graph., content: {application/json: {schema: {$ref: "#/components/schemas/Graph"}}}}
        <<: *problems
  /v1/graphs:
    get:
      operationId: listGraphs
      summary: List graphs by name
      parameters:
        - {name: org, in: query, schema: {type: string}, description: List what this organisation shares with the caller's.}
        - {name: prefix, in: query, schema: {type: string}}
        - &state {name: state, in: query, schema: {$ref: "#/components/schemas/State"}}
        - &after {name: after, in: query, schema: {type: string}, description: The last page's next.}
        - &limit {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 10000, default: 1000}}
      responses:
        "200": {description: A page., content: {application/json: {schema: {$ref: "#/components/schemas/GraphPage"}}}}
        <<: *problems
  /v1/task:
    get:
      operationId: getTask
      summary: Read a task
      parameters: [*graph, &task {name: task, in: query, required: true, schema: {type: string}}]
      responses:
        "200": {description: The task., content: {application/json: {schema: {$ref: "#/components/schemas/Task"}}}}
        <<: *problems
  /v1/tasks:
    get:
      operationId: listTasks
      summary: List a graph's tasks in the order of their submission
      parameters: [*graph, *state, &queue {name: queue, in: query, schema: {type: string}}, *after, *limit]
      responses:
        "200": {description: A page., content: {application/json: {schema: {$ref: "#/components/schemas/TaskPage"}}}}
        <<: *problems
  /v1/parents:
    get:
      operationId: listParents
      summary: List the tasks that a task waits for, with their results
      parameters: [*graph, *task, *after, *limit]
      responses:
        "200": {description: A page., content: {application/json: {schema: {$ref: "#/components/schemas/ParentPage"}}}}
        <<: *problems
  /v1/watch:
    get:
      operationId: watch
      summary: Follow a graph's events
      parameters:
        - *graph
        - {name: after, in: query, schema: {type: string}, description: Start after this cursor.}
        - {name: Last-Event-ID, in: header, schema: {type: string}, description: "As after, which it overrides."}
      responses:
        "200":
          description: >-
            Server-sent events. One without a type has an Event as its data and that event's cursor as its id.
            "end" follows the graph's end, and "problem" has a Failure. Resume a stream that stops without either.
          content: {text/event-stream: {schema: {type: string}}}
        <<: *problems
  /v1/usage:
    get:
      operationId: getUsage
      summary: Read how much of its quota the organisation uses
      responses:
        "200": {description: Bytes., content: {application/json: {schema: {$ref: "#/components/schemas/Usage"}}}}
        <<: *problems

  /v1/claim:
    post:
      operationId: claim
      summary: Take ready tasks
      description: Send an Idempotency-Key, or the tasks of a lost answer sit out their leases.
      parameters: [*key]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/ClaimCall"}}}}
      responses:
        "200": {description: "The claims, which may be none.", content: {application/json: {schema: {$ref: "#/components/schemas/Claims"}}}}
        <<: *problems
  /v1/claimable:
    get:
      operationId: awaitTask
      summary: Wait until a claim would get a task, and take none
      parameters:
        - *queue
        - {name: graph, in: query, schema: {type: string}}
        - {name: wait, in: query, required: true, schema: {$ref: "#/components/schemas/Wait"}}
      responses:
        "200": {description: One validator's word., content: {application/json: {schema: {$ref: "#/components/schemas/Claimable"}}}}
        <<: *problems
  /v1/complete:
    post:
      operationId: complete
      summary: End an attempt with success, and perhaps spawn tasks
      parameters: [*key]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/CompleteCall"}}}}
      responses: *transition
  /v1/fail:
    post:
      operationId: fail
      summary: End an attempt with failure
      parameters: [*key]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/FailCall"}}}}
      responses: *transition
  /v1/renew:
    post:
      operationId: renew
      summary: Start an attempt's lease afresh
      parameters: [*key]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/RenewCall"}}}}
      responses: *transition
  /v1/checkpoint:
    post:
      operationId: checkpoint
      summary: Save data for the task's later attempts
      parameters: [*key]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/CheckpointCall"}}}}
      responses: *transition
  /v1/pack:
    post:
      operationId: pack
      summary: Make many calls at once
      description: The calls run in any order, and each succeeds or is refused alone. If one is malformed, none is run.
      parameters: [*key]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Pack"}}}}
      responses:
        "200": {description: An answer for each call., content: {application/json: {schema: {$ref: "#/components/schemas/Answers"}}}}
        <<: *problems

  /v1/whoami:
    get:
      operationId: whoami
      summary: Read the gateway's own agent
      responses: &agent
        "200": {description: The agent., content: {application/json: {schema: {$ref: "#/components/schemas/Agent"}}}}
        <<: *problems
  /v1/agent:
    get:
      operationId: getAgent
      summary: Read an agent of any organisation
      parameters: [{name: name, in: query, required: true, schema: {type: string}}, *local]
      responses: *agent
  /v1/agents:
    get:
      operationId: listAgents
      summary: List the organisation's agents, or find agents by a capability
      parameters:
        - {name: capability, in: query, schema: {type: string}, description: "NAME or ORG/NAME. The answer is then one validator's word."}
        - *after
        - *limit
      responses:
        "200": {description: A page., content: {application/json: {schema: {$ref: "#/components/schemas/AgentPage"}}}}
        <<: *problems
  /v1/agent/add:
    post:
      operationId: addAgent
      summary: Register an agent
      parameters: [*key]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/AddAgentCall"}}}}
      responses: &change
        "200": {description: The agent's epochs afterwards., content: {application/json: {schema: {$ref: "#/components/schemas/Change"}}}}
        <<: *problems
  /v1/agent/rekey:
    post:
      operationId: rekeyAgent
      summary: Fence an agent's key, end its leases and give it a new key
      parameters: [*key]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/RekeyCall"}}}}
      responses: *change
  /v1/agent/revoke:
    post:
      operationId: revokeAgent
      summary: Fence an agent's key for good, and end its leases
      parameters: [*key]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/RevokeCall"}}}}
      responses: *change
  /v1/agent/advertise:
    post:
      operationId: advertise
      summary: Replace an agent's capabilities and endpoint
      parameters: [*key]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/AdvertiseCall"}}}}
      responses: *change

  /v1/cluster:
    get:
      operationId: getCluster
      summary: Get the cluster file of the epoch in force
      responses:
        "200": {description: The file., content: &cluster {application/json: {schema: {$ref: "#/components/schemas/ClusterFile"}}}}
        <<: *problems
  /v1/members:
    get:
      operationId: getMembers
      summary: Read the epoch in force, and the proposals for the next
      responses:
        "200": {description: The membership., content: {application/json: {schema: {$ref: "#/components/schemas/Members"}}}}
        <<: *problems
  /v1/member/propose:
    post:
      operationId: propose
      summary: Propose the next epoch's cluster file, and approve it
      description: Start from the draft in the answer of getMembers.
      parameters: [*key]
      requestBody: {required: true, content: *cluster}
      responses: &proposal
        "200": {description: The proposal afterwards., content: {application/json: {schema: {$ref: "#/components/schemas/Proposal"}}}}
        <<: *problems
  /v1/member/approve:
    post:
      operationId: approve
      summary: Approve a proposal
      parameters: [*key]
      requestBody: &proposalCall {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/ProposalCall"}}}}
      responses: *proposal
  /v1/member/withdraw:
    post:
      operationId: withdraw
      summary: Take back the organisation's approval, and its proposal unless another approves that
      parameters: [*key]
      requestBody: *proposalCall
      responses: *proposal

  /v1/receipt:
    get:
      operationId: getReceipt
      summary: Get proof of where a graph or a task stands
      parameters: [*graph, {name: task, in: query, schema: {type: string}}]
      responses:
        "200": {description: The file that verify reads., content: &receipt {application/json: {schema: {$ref: "#/components/schemas/Receipt"}}}}
        <<: *problems
  /v1/reissue:
    post:
      operationId: reissue
      summary: Get what an older receipt proves under the present epoch's keys
      parameters: [*key]
      requestBody: {required: true, content: *receipt}
      responses:
        "200": {description: The new receipt., content: *receipt}
        <<: *problems
  /v1/verify:
    post:
      operationId: verify
      summary: Check a receipt against the newest epoch that the gateway knows
      parameters: [*key]
      requestBody: {required: true, content: *receipt}
      responses:
        "200": {description: What it proves., content: {application/json: {schema: {$ref: "#/components/schemas/Proof"}}}}
        <<: *problems
  /v1/evidence:
    get:
      operationId: getEvidence
      summary: Gather and check what validators hold against one another
      responses:
        "200": {description: The file that evidence/verify reads., content: &evidence {application/json: {schema: {$ref: "#/components/schemas/Evidence"}}}}
        <<: *problems
  /v1/evidence/verify:
    post:
      operationId: verifyEvidence
      summary: Check an evidence file against the cluster file
      parameters: [*key]
      requestBody: {required: true, content: *evidence}
      responses:
        "200": {description: "The evidence, all of which is proved.", content: *evidence}
        <<: *problems
  /v1/status:
    get:
      operationId: getStatus
      summary: Ask every validator where it stands
      responses:
        "200": {description: The cluster takes calls if ready is at least quorum., content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}}
        <<: *problems
  /v1/openapi.json:
    get:
      operationId: getDocument
      summary: Read this document
      security: []
      responses:
        "200": {description: The document., content: {application/json: {schema: {type: object}}}}
        <<: *problems

components:
  securitySchemes:
    bearer: {type: http, scheme: bearer, description: The content of the gateway's token file.}
  parameters:
    key:
      name: Idempotency-Key
      in: header
      schema: {type: string, minLength: 1, maxLength: 255}
      description: >-
        The same request under the same key gets the first answer, with the header Idempotent-Replayed, for five minutes
        or until the gateway restarts. Another request under it is a key_conflict.
  responses:
    Refused: {description: The call was refused., content: &failure {application/json: {schema: {$ref: "#/components/schemas/Failure"}}}}
    Busy: {description: "The gateway is at a limit, and did not send the call. Repeat it.", content: *failure}
    Unknown: {description: The call may or may not take effect. Repeat it., content: *failure}
    Broken: {description: "The cluster file is another cluster's, or the gateway has a fault.", content: *failure}

  schemas:
    State: {type: string, enum: [blocked, ready, running, succeeded, failed, cancelled, skipped]}
    Trigger: {type: string, enum: [all_success, all_done, any_success]}
    Role: {type: string, enum: [admin, submitter, worker, reader]}
    Duration: {type: string, example: 1m30s}
    Wait: {type: string, example: 30s, description: A duration of up to 10m.}
    Inputs: {type: string, enum: [base64], description: "Each task's input in the file is base64, and the worker gets the bytes."}
    IfRevision: {type: integer, format: int64, minimum: 1, description: Only if the graph is at this revision.}
    Payload: {description: "A string is stored as its text, and any other JSON value as its compact JSON."}

    GraphFile:
      type: object
      description: A graph file, in any format that hsnode submit reads. This is hotgraph's own.
      required: [tasks]
      properties:
        name: &text {type: string}
        workers: &texts {type: array, items: {type: string}}
        readers: *texts
        tasks:
          type: array
          items:
            type: object
            required: [id]
            properties:
              id: *text
              after: *texts
              input: &payload {$ref: "#/components/schemas/Payload"}
              queue: *text
              needs: *texts
              when: {$ref: "#/components/schemas/Trigger"}
              lease: &duration {$ref: "#/components/schemas/Duration"}
              attempts: &count {type: integer}
              timeout: *duration
              backoff: *duration
              delay: *duration
              priority: *count
              workers: *texts
              readers: *texts

    SubmitCall:
      type: object
      required: [file]
      properties: {name: *text, inputs: &encoding {$ref: "#/components/schemas/Inputs"}, file: &file {$ref: "#/components/schemas/GraphFile"}}
    AddCall:
      type: object
      required: [graph, file]
      properties: {graph: *text, if_revision: &revision {$ref: "#/components/schemas/IfRevision"}, inputs: *encoding, file: *file}
    RerunCall: {type: object, required: [graph], properties: {graph: *text, if_revision: *revision}}
    CancelCall:
      type: object
      required: [graph]
      properties: {graph: *text, task: {type: string, minLength: 1, description: Leave it out to cancel the whole graph.}}
    DeleteCall: {type: object, required: [graph], properties: {graph: *text}}
    GraphCall: {type: object, required: [graph], properties: {graph: *text, local: &flag {type: boolean}}}
    TaskCall: {type: object, required: [graph, task], properties: {graph: *text, task: *text}}
    ClaimCall:
      type: object
      properties:
        queue: {type: string, description: 'NAME, ORG/NAME, or * for all. Left out, it is "default".'}
        graph: {type: string, description: Take only this graph's tasks.}
        max: {type: integer, minimum: 1, maximum: 10000, default: 1}
        wait: {$ref: "#/components/schemas/Wait"}
    RenewCall:
      type: object
      required: &attemptKeys [graph, task, token]
      properties: &attempt {graph: *text, task: *text, token: &number {type: integer, format: int64}}
    CompleteCall:
      type: object
      required: *attemptKeys
      properties: {<<: *attempt, result: *payload, result_base64: &bytes {type: string, format: byte}, spawn: *file, inputs: *encoding}
    FailCall:
      type: object
      required: *attemptKeys
      properties: {<<: *attempt, reason: *text, permanent: {type: boolean, description: Make no further attempt.}}
    CheckpointCall: {type: object, required: *attemptKeys, properties: {<<: *attempt, checkpoint: *payload, checkpoint_base64: *bytes}}
    RevokeCall: {type: object, required: [name], properties: {name: *text}}
    RekeyCall:
      type: object
      required: [name, proof]
      properties: &newKey {name: *text, proof: {type: string, description: What hsnode agent prove prints.}}
    AddAgentCall: {type: object, required: [name, proof], properties: {<<: *newKey, role: &role {$ref: "#/components/schemas/Role"}}}
    AdvertiseCall:
      type: object
      required: [name, epoch, ttl]
      properties: {name: *text, epoch: *number, capabilities: *texts, endpoint: *text, ttl: *duration}
    Pack:
      type: object
      required: [calls]
      properties:
        calls:
          type: array
          maxItems: 10000
          items:
            type: object
            minProperties: 1
            maxProperties: 1
            properties:
              submit: {$ref: "#/components/schemas/SubmitCall"}
              add: {$ref: "#/components/schemas/AddCall"}
              rerun: {$ref: "#/components/schemas/RerunCall"}
              cancel: {$ref: "#/components/schemas/CancelCall"}
              delete: {$ref: "#/components/schemas/DeleteCall"}
              graph: {$ref: "#/components/schemas/GraphCall"}
              task: {$ref: "#/components/schemas/TaskCall"}
              claim: {$ref: "#/components/schemas/ClaimCall"}
              complete: {$ref: "#/components/schemas/CompleteCall"}
              fail: {$ref: "#/components/schemas/FailCall"}
              renew: {$ref: "#/components/schemas/RenewCall"}
              checkpoint: {$ref: "#/components/schemas/CheckpointCall"}

    Failure: {type: object, required: [error], properties: {error: &problem {$ref: "#/components/schemas/Problem"}}}
    Problem:
      type: object
      required: [code, message]
      properties:
        code:
          type: string
          enum: [bad_request, unauthorized, wrong_host, cross_origin, unregistered, forbidden, quota, no_route, not_found,
            wrong_method, exists, stale_token, cancelled, wrong_revision, wrong_state, incomplete, key_conflict, key_used,
            revoked, last_admin, stale_epoch, epoch_conflict, compacted, answer_gone, too_large, invalid, limit, cycle,
            unknown_parent, duplicate_task, no_room, unproven, superseded, internal, wrong_cluster, busy, outcome_unknown]
        message: {type: string, description: For people. Its wording may change.}
        graph: *text
        task: *text
        agent: *text
        cause: {type: string, enum: [halted, rejected], description: Why the outcome is unknown where repeating will not help.}
    Answers:
      type: object
      required: [answers]
      properties:
        answers:
          type: array
          description: In the order of the calls. Each has the status, and the body or the error, of its call made alone.
          items:
            type: object
            required: [status]
            properties:
              status: *count
              error: *problem
              body:
                anyOf:
                  - $ref: "#/components/schemas/Task"
                  - $ref: "#/components/schemas/Graph"
                  - $ref: "#/components/schemas/Submitted"
                  - $ref: "#/components/schemas/Revised"
                  - $ref: "#/components/schemas/Deletion"
                  - $ref: "#/components/schemas/Claims"
                  - $ref: "#/components/schemas/Transition"

    Submitted:
      type: object
      required: [graph, tasks, edges, created, cursor]
      properties: {graph: *text, tasks: *count, edges: *count, created: *flag, cursor: *text}
    Revised: {type: object, required: [graph, tasks, revision, cursor], properties: {graph: *text, tasks: *count, revision: *number, cursor: *text}}
    Deletion: {type: object, required: [graph, deleted], properties: {graph: *text, deleted: *flag}}
    Transition: {type: object, required: [graph, state], properties: {graph: *text, task: *text, state: &now {$ref: "#/components/schemas/State"}}}
    Graph:
      type: object
      required: [graph, state, tasks, edges, counts, revision, cursor]
      properties:
        graph: *text
        state: *now
        tasks: *count
        edges: *count
        counts: {type: object, additionalProperties: *count, description: Tasks by state.}
        failed: *texts
        revision: *number
        cursor: *text
    GraphPage:
      type: object
      required: [graphs]
      properties:
        graphs: {type: array, items: {$ref: "#/components/schemas/Graph"}}
        next: &next {type: string, description: "Left out on the last page. Any page may be short, or empty."}
    Task:
      type: object
      required: [graph, task, state, queue, when, attempt, attempts]
      properties:
        graph: *text
        task: *text
        state: *now
        queue: *text
        needs: *texts
        when: {$ref: "#/components/schemas/Trigger"}
        priority: *count
        spawned_by: *text
        spawned: *count
        attempt: *count
        attempts: *count
        holder: *text
        token: *number
        <<: &result
          result: {type: string, description: "Once the task has succeeded, if the result is UTF-8."}
          result_base64: {type: string, format: byte, description: In place of result if it is not.}
        reason: *text
        waits_for: *texts
        waiting: *count
        remaining_ns: *number
        why: *text
    TaskPage:
      type: object
      required: [tasks]
      properties:
        tasks:
          type: array
          items: {type: object, required: [task, state, queue, attempt], properties: {task: *text, state: *now, queue: *text, attempt: *count}}
        next: *next
    ParentPage:
      type: object
      required: [parents]
      properties:
        parents: {type: array, items: {type: object, required: [task, state], properties: {task: *text, state: *now, <<: *result}}}
        next: *next
    Event:
      type: object
      required: [cursor, task, state, attempt]
      properties: {cursor: *text, task: {type: string, description: Empty for the graph itself.}, state: *now, attempt: *count}
    Usage: {type: object, required: [used, quota], properties: {used: *number, quota: *number}}
    Claimable: {type: object, required: [any], properties: {any: *flag}}
    Claims:
      type: object
      required: [claims]
      properties:
        claims:
          type: array
          items:
            type: object
            required: [graph, task, token, attempt, lease_ns]
            properties:
              <<: *attempt
              attempt: *count
              lease_ns: *number
              timeout_ns: *number
              input: *text
              input_base64: {type: string, format: byte, description: In place of input if that is not UTF-8.}
              checkpoint: *text
              checkpoint_base64: *bytes

    Agent:
      type: object
      required: [org, name, role, key, fence, revoked, capabilities, advertisement, expired]
      properties:
        org: *text
        name: *text
        role: *role
        key: &hex {type: string, pattern: "^([0-9a-f]{2})*$"}
        fence: *number
        revoked: *flag
        capabilities: &maybeTexts {type: array, nullable: true, items: {type: string}}
        advertisement:
          type: object
          required: [epoch, capabilities, ttl_ns]
          properties: {epoch: *number, capabilities: *maybeTexts, endpoint: *text, ttl_ns: *number}
        expires: &time {type: string, format: date-time}
        expired: *flag
        conflict: {type: object, required: [epoch, held, offered, by], properties: {epoch: *number, held: *hex, offered: *hex, by: *text}}
        at: *time
    AgentPage: {type: object, required: [agents], properties: {agents: {type: array, items: {$ref: "#/components/schemas/Agent"}}, next: *next}}
    Change: {type: object, required: [agent, fence, epoch, changed], properties: {agent: *text, fence: *number, epoch: *number, changed: *flag}}

    ClusterFile:
      type: object
      required: [version, id, epoch, validators]
      properties: {version: *count, id: *hex, epoch: *number, validators: {type: array, items: {type: object}}}
      additionalProperties: true
    ProposalCall: {type: object, required: [id], properties: {id: *hex}}
    Proposal:
      type: object
      required: [id, proposer, approvals, votes, needed, accepted]
      properties:
        id: *hex
        next: &clusterFile {$ref: "#/components/schemas/ClusterFile"}
        proposer: *text
        approvals: *maybeTexts
        votes: *count
        needed: *count
        accepted: *flag
        withdrawn: *flag
    Members:
      type: object
      required: [cluster, proposals, draft]
      properties:
        cluster: *clusterFile
        proposals: {type: array, items: {$ref: "#/components/schemas/Proposal"}}
        removed: {type: array, items: {type: object, required: [name, org, fence], properties: {name: *text, org: *text, fence: *number}}}
        draft: *clusterFile

    Receipt: &signed
      type: object
      description: Keep it as it is. Its other keys belong to its version.
      required: [version, cluster]
      properties: {version: *count, cluster: *hex}
      additionalProperties: true
    Evidence:
      <<: *signed
      properties:
        version: *count
        cluster: *hex
        evidence: {type: array, items: {type: object, required: [culprit, kind], properties: {culprit: *text, kind: *text}, additionalProperties: true}}
        fork: {type: object, properties: {double_signers: *maybeTexts}, additionalProperties: true}
    Proof:
      type: object
      required: [verified, cluster, epoch, height, time, signers, results]
      properties:
        verified: *flag
        cluster: *hex
        epoch: *number
        height: *number
        time: *time
        signers: *texts
        results: {type: array, items: {type: object}, description: "A Task or a Graph, for a receipt from this API."}
    Status:
      type: object
      required: [validators, ready, quorum]
      properties:
        ready: *count
        quorum: *count
        validators:
          type: array
          items:
            type: object
            required: [name, up, ready, epoch, view, height, digest, peers, halted]
            properties:
              name: *text
              role: {type: string, description: "validator, follower, joining or outside."}
              up: *flag
              signing: *flag
              snapshot: *number
              machines: *texts
              ready: *flag
              epoch: *number
              view: *number
              height: *number
              digest: *hex
              peers: *count
              halted: *flag
              condition: {type: string, enum: [HOLD_AMBIGUOUS, SAFETY_VIOLATION_SUSPECTED, HALT]}
              leader: *text
              operations: *number
              requests: *number
              request_ns: *number
              culprits: *texts
              problem: *text
