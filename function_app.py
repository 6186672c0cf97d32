"""The Azure Functions app. Importing it calls nobody and reads no store."""

import azure.functions as func

from shared.collector import importing

with importing():
    from blueprints import audit, jobs, on_demand, orchestrator, persistence, readiness

# GPT-RAG's clients send no Functions key. Each route checks its own callers.
app = func.FunctionApp(http_auth_level=func.AuthLevel.ANONYMOUS)

app.register_functions(audit.blueprint)
app.register_functions(jobs.blueprint)
app.register_functions(on_demand.blueprint)
app.register_functions(orchestrator.blueprint)
app.register_functions(persistence.blueprint)
app.register_functions(readiness.blueprint)
