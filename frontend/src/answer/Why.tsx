import { useState } from "preact/hooks";
import type { ChatStatus, Outcome, Trace, TracedSource } from "../api/types";
import { useResource } from "../api/useResource";
import { href } from "../shell/route";
import { counted, duration, number } from "../ui/format";
import { isLive, NEW_TAB, pageOf } from "./links";
import { Timeline } from "./Timeline";
import "./answer.css";

export const OUTCOMES: Record<Outcome, string> = {
  completed: "Completed",
  capped: "Cut off at the length limit",
  filtered: "Stopped by the content filter",
  prompt_filtered: "Question refused by the content filter",
  failed: "Failed",
  cancelled: "Stopped",
};
const NO_SEARCH = {
  greeting: "Nothing was searched: this was a greeting.",
  follow_up: "Nothing was searched: the conversation was enough to answer.",
  retrieval: "Nothing was searched.",
};

const METHODS: Record<string, string> = {
  maf_lite: "Searched the documents, then answered",
  maf_agent_service: "Searched the documents, then a Foundry agent answered",
  single_agent_rag: "The model chose its own searches",
  multimodal: "Searched the text and pictures of the documents",
  nl2sql: "Queried a database",
  mcp: "The model used connected tools",
};

const EARLY_SEARCHES: Record<NonNullable<Trace["early_search"]>, string> = {
  kept: "Kept: the question could be searched as it was typed",
  discarded: "Discarded: the question as typed was not what the answer needed",
  failed: "Failed, and was not used",
};

export function Why({ trace }: { trace: Trace }) {
  const { sources, usage } = trace;
  const cited = sources.filter((source) => source.cited).length;
  const [isOpen, setOpen] = useState(false);

  function onToggle({ currentTarget: why }: { currentTarget: HTMLDetailsElement }) {
    setOpen(why.open);
    if (why.open) why.scrollIntoView({ block: "nearest" });
  }

  return (
    <details class="why" onToggle={onToggle}>
      <summary>
        Why this answer
        <small>
          {sources.length > 0 && `${cited} of ${counted(sources.length, "source")} cited · `}
          {duration(trace.total_ms)}
        </small>
      </summary>
      <dl>
        {trace.early_search && (
          <>
            <dt>Early search</dt>
            <dd>{EARLY_SEARCHES[trace.early_search]}</dd>
          </>
        )}
        {trace.first_query && (
          <>
            <dt>First search</dt>
            <dd>
              <code>{trace.first_query}</code> found nothing relevant
            </dd>
          </>
        )}
        <dt>Searched for</dt>
        <dd>
          {trace.query ? <code>{trace.query}</code> : NO_SEARCH[trace.turn_class ?? "retrieval"]}
          {trace.row_count != null && ` gave ${counted(trace.row_count, "row")}`}
        </dd>
        {trace.scope && (
          <>
            <dt>Only in</dt>
            <dd>{Object.values(trace.scope).flat().join(", ")}</dd>
          </>
        )}
        <dt>Found</dt>
        <dd>
          {sources.length ? (
            <ol class="sources">
              {sources.map((source) => (
                <Source key={source.handle} {...source} />
              ))}
            </ol>
          ) : (
            "None"
          )}
        </dd>
        <dt>Timeline</dt>
        <dd>
          <Timeline trace={trace} />
        </dd>
        <dt>Model tokens</dt>
        <dd>{describeUsage(usage)}</dd>
        <dt>Method</dt>
        <dd>{METHODS[trace.strategy] ?? trace.strategy}</dd>
        <dt>Outcome</dt>
        <dd>
          {OUTCOMES[trace.outcome]}
          {trace.dropped_links > 0 &&
            ` · ${counted(trace.dropped_links, "unverified link")} removed`}
        </dd>
        <dt>Reference</dt>
        <dd class="mono">{isOpen && <Reference id={trace.correlation_id} />}</dd>
      </dl>
    </details>
  );
}

/** It leads to the turn's audit events, if there can be any. */
function Reference({ id }: { id: string }) {
  const isAudited = useResource<ChatStatus>("/panel/status").data?.has_audit;
  return isAudited ? <a href={href("operations", { request: id })}>{id}</a> : <>{id}</>;
}

const Source = ({ title, link, cited }: TracedSource) => (
  <li>
    <span dir="auto">
      {link && isLive(link) ? (
        <a href={link} {...NEW_TAB}>
          {title}
        </a>
      ) : (
        title
      )}
      {link && pageOf(link) && !title.endsWith(` ${pageOf(link)}`) && (
        <small>, page {pageOf(link)}</small>
      )}
    </span>
    {cited ? <span class="badge good">Cited</span> : <small>Not cited</small>}
  </li>
);

function describeUsage(usage: Trace["usage"]) {
  if (!usage.input_tokens && !usage.output_tokens) return "None counted";
  const part = (count: number, kind: string) => (count ? ` (${number(count)} ${kind})` : "");
  const input = `${number(usage.input_tokens)} in${part(usage.cached_tokens, "cached")}`;
  return `${input} · ${number(usage.output_tokens)} out${part(usage.reasoning_tokens, "reasoning")}`;
}
