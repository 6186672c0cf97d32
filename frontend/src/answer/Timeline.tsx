import type { Trace } from "../api/types";
import { duration } from "../ui/format";

const STAGES: Record<string, string> = {
  triage: "Read the question",
  follow_up: "Read the question",
  early_search: "Early search",
  retrieval: "Search",
  rewrite: "Reword the search",
  figures: "Fetch pictures",
  figure_validation: "Check pictures",
  datasources: "List databases",
  metadata: "Find tables",
  query: "Run the query",
  answer: "Write",
};

export function Timeline({ trace }: { trace: Trace }) {
  const stages = trace.stages.toSorted((a, b) => a.start_ms - b.start_ms);
  const share = (ms: number) => `${(100 * ms) / (trace.total_ms || 1)}%`;
  return (
    <>
      <ol class="timeline">
        {stages.map((stage) => (
          <li>
            <span>{STAGES[stage.name] ?? stage.name.replaceAll("_", " ")}</span>
            <span class="track">
              <span
                style={{ marginLeft: share(stage.start_ms), width: share(stage.duration_ms) }}
              />
            </span>
            <small class="align-right">{duration(stage.duration_ms)}</small>
          </li>
        ))}
      </ol>
      <small>
        {trace.first_token_ms != null && `First words after ${duration(trace.first_token_ms)} · `}
        {duration(trace.total_ms)} in all
      </small>
    </>
  );
}
