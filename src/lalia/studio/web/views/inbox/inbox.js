// Messages that fell back or were unsure, in groups, to be added as examples or dismissed.
import { Notice, toast } from "../../lib/parts.js";
import { html, useEffect, useRef, useState } from "../../lib/preact.js";
import { call } from "../../lib/server.js";
import { useVocabulary } from "../teaching/picker.js";
import { Group } from "./group.js";
import { useWhileShown } from "../../lib/while_shown.js";
import { counted, dated } from "../../lib/words.js";

const GROUPS_AT_A_TIME = 20;

export function Inbox({ isShown }) {
  const { data, error, isBusy, reload } = useWhileShown("/inbox", isShown, [
    "model",
    "files",
    "turn",
  ]);
  const vocabulary = useVocabulary().data;
  const [handled, setHandled] = useState([]); // hidden at once, until the server's list agrees
  const [limit, setLimit] = useState(GROUPS_AT_A_TIME);
  const drafts = useRef({}); // by message id, so that regrouping loses no edit and no tick
  const heading = useRef();
  useEffect(() => void (isShown && data && reload()), [isShown]);
  useEffect(() => {
    const listed = new Set(data?.groups.flatMap(({ messages }) => messages.map(({ id }) => id)));
    setHandled((ids) => ids.filter((id) => listed.has(id)));
  }, [data]);

  const restore = (ids) =>
    call("POST", "/inbox/dismissed", { restore: ids }).then(
      () => {
        setHandled((others) => others.filter((id) => !ids.includes(id)));
        reload();
      },
      (failure) => toast(failure.message, "error"),
    );

  if (error) {
    return html`<${Notice} kind="error" title="The inbox cannot be shown">
      <p>${error.message}</p>
      <button class="button" onClick=${reload}>Try again</button>
    <//>`;
  }
  if (!data) return html`<${Notice} kind="busy" title="Reading the latest conversations" />`;
  const groups = data.groups
    .map((group) => ({
      ...group,
      messages: group.messages.filter(({ id }) => !handled.includes(id)),
    }))
    .filter(({ messages }) => messages.length);
  const count = groups.reduce((sum, { messages }) => sum + messages.length, 0);
  const onHandled = (ids, card) => {
    (card.nextElementSibling ?? heading.current).focus({ preventScroll: true });
    setHandled((others) => [...others, ...ids]);
    reload();
  };
  return html`<div class="inbox stack">
    <header class="row">
      <div class="grow">
        <h2 ref=${heading} tabindex="-1">
          ${count ? `${counted(count, "message")} to review` : "Nothing to review"}
        </h2>
        <p class="faint"><${Reach} ...${data} /></p>
      </div>
      ${
        data.dismissed.length > 0 &&
        html`<button class="button quiet" onClick=${() => restore(data.dismissed)}>
          Restore ${data.dismissed.length} dismissed
        </button>`
      }
      <button class="button" aria-busy=${isBusy} onClick=${reload}>
        ${isBusy && html`<span class="spinner" /> `}Refresh
      </button>
    </header>
    ${data.source.errors.map((text) => html`<p class="card inbox-error" role="alert">${text}</p>`)}
    ${groups
      .slice(0, limit)
      .map(
        (group) =>
          html`<${Group}
            key=${group.messages[0].id}
            ...${group}
            intents=${vocabulary?.intents}
            drafts=${drafts.current}
            onHandled=${onHandled}
            onRestore=${restore}
          />`,
      )}
    ${
      groups.length > limit &&
      html`<button class="button" onClick=${() => setLimit(limit + GROUPS_AT_A_TIME)}>
        Show more (${counted(groups.length - limit, "group")} left)
      </button>`
    }
    ${
      !count &&
      html`<p class="card faint">
        Messages that fall back or leave the bot unsure gather here, from real users and from the
        chat beside this. The bot learns from them only when you add them.
      </p>`
    }
  </div>`;
}

function Reach({ source, left_out }) {
  const { name, conversations, damaged } = source;
  if (source.is_in_memory) {
    return "This bot keeps its conversations in memory, where the studio cannot read them. Remove 'tracker_store' from endpoints.yml to keep them in a file.";
  }
  if (!conversations && source.errors.length) return "Only the studio's own chats could be read.";
  if (!conversations)
    return `No conversations in ${name} yet. They come once 'lalia run' serves the bot.`;
  return [
    `From ${source.has_older ? "the latest " : ""}${counted(conversations, "conversation")} in ${name}, back to ${dated(source.since)}.`,
    damaged > 0 && ` Passed over as damaged: ${damaged}.`,
    left_out > 0 && ` Rarer messages not looked at: ${left_out}.`,
  ];
}
