// The client's copy of the server's view, updated by polling with one request at a time.

const PAUSED_POLL_INTERVAL_MS = 300; // polling continues, as another client may change the run
// During playback, these are requested at most once per THROTTLE_FACTOR times their build time.
const THROTTLED_PARTS = ["layer", "policy", "partition"];
const THROTTLE_FACTOR = 5;

export class ViewStore {
  /** The latest `status`, `world` and view parts, by name. ../protocol.py lists their fields. */
  state = {};

  #selection = {};
  #partMetadata = new Map(); // by part name: { version, expiryTime }
  #isPollRequested = false;
  #endPollDelay = () => {};
  #sendRequest;

  constructor(sendRequest) {
    this.#sendRequest = sendRequest;
  }

  /** Poll again without the poll interval, because the server's state may have changed. */
  requestPoll() {
    this.#isPollRequested = true;
    this.#endPollDelay();
  }

  /** Change the selected `layer`, `goal` or `robot`, and discard the parts that depended on it. */
  updateSelection(changes) {
    this.#selection = { ...this.#selection, ...changes };
    if ("goal" in changes) this.#discardPart("policy");
    if ("robot" in changes) this.#discardPart("robot");
    if ("layer" in changes || this.#selection.layer === "value") this.#discardPart("layer");
    this.requestPoll();
  }

  /** Poll indefinitely. `onUpdate(reply, previousState)` is called once `state` has the reply. */
  async runPollingLoop({ onUpdate, onError }) {
    while (true) {
      const selection = this.#selection;
      this.#isPollRequested = false;
      const parameters = { ...this.#describeCachedParts(), selection };
      const reply = await this.#sendRequest("get_view_updates", parameters);

      if (reply.error) {
        this.updateSelection({ goal: null, robot: null });
        onError(reply.error);
        await this.#waitForPollInterval();
      } else {
        if (reply.world) this.#resetForNewWorld();
        else if (selection !== this.#selection) continue; // the reply is for an old selection
        const previousState = { ...this.state };
        this.#applyReply(reply);
        onUpdate(reply, previousState);
        if (!reply.status.is_running && !this.#isPollRequested) await this.#waitForPollInterval();
      }
      await new Promise(requestAnimationFrame); // a hidden page gets no frames, so it stops polling
    }
  }

  #applyReply({ status, world, parts }) {
    this.state.status = status;
    if (world) this.state.world = world;
    for (const [name, { version, build_seconds: buildSeconds, data }] of Object.entries(parts)) {
      const expiryTime = performance.now() + THROTTLE_FACTOR * 1000 * buildSeconds;
      this.state[name] = data;
      this.#partMetadata.set(name, { version, expiryTime });
    }
  }

  #discardPart(name) {
    delete this.state[name];
    this.#partMetadata.delete(name);
  }

  #resetForNewWorld() {
    this.updateSelection({ goal: null, robot: null, layer: this.#selection.layer });
    this.#discardPart("fleet");
  }

  /** Return the arguments of `get_view_updates` that describe what this client already has. */
  #describeCachedParts() {
    const { world, status } = this.state;
    const versions = [...this.#partMetadata].map(([name, { version }]) => [name, version]);
    const isUnexpired = (name) => performance.now() < this.#partMetadata.get(name)?.expiryTime;
    return {
      world_version: world?.version ?? 0,
      part_versions: Object.fromEntries(versions),
      deferred_parts: status?.is_running ? THROTTLED_PARTS.filter(isUnexpired) : [],
    };
  }

  #waitForPollInterval() {
    return new Promise((resolve) => {
      this.#endPollDelay = resolve;
      setTimeout(resolve, PAUSED_POLL_INTERVAL_MS);
    });
  }
}
