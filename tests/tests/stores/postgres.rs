//! What only a PostgreSQL server can do to a store.

use serde_json::json;
use tool_core::Registry;
use tool_core::store::SqlStore;
use tool_core::store::sqlx::PgPool;
use tool_core_tests::servers::{Certificates, Postgres, open_sql};

use crate::fixture::{Rig, SECOND, keyed, verdict};
use crate::sql::run;
use crate::support::Logs;

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_wrong_password_is_named_and_not_shown() {
    let (server, logs) = (Postgres::start(), Logs::capture());
    let refusal =
        format!("{:?}", SqlStore::connect(server.url().replace(Postgres::PASSWORD, "hunter2")).await);
    assert!(refusal.contains("password authentication failed"), "{refusal}");
    let store = format!("{:?}", open_sql(&server.url()).await);
    assert!(
        [refusal, store, logs.text()]
            .iter()
            .all(|text| !text.contains("hunter2") && !text.contains(Postgres::PASSWORD))
    );
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn nothing_runs_in_an_outage_and_nothing_is_forgotten_whatever_the_pools_settings() {
    let mut server = Postgres::start();
    let careless = "-c%20synchronous_commit%3Doff%20-c%20default_transaction_isolation%3Dserializable";
    let pool = PgPool::connect(&format!("{}?options={careless}", server.url())).await.unwrap();
    let store = SqlStore::from_postgres_pool(&pool).await.unwrap().timeout(SECOND * 60);
    let rig = Rig::on(Registry::builder().store(store.clone()), keyed);
    assert!(rig.crowd(50, json!({})).await.iter().all(|outcome| outcome.is_ok()));
    assert_eq!(verdict(&rig.call(json!({"key": "last"})).await), "OK");

    server.kill();
    let impatient = Rig::on(Registry::builder().store(store.timeout(SECOND / 10)), keyed);
    assert_eq!(verdict(&impatient.call(json!({"key": "new"})).await), "INTERNAL_ERROR (retryable)");
    server.launch();
    assert!(rig.call(json!({"key": "last"})).await.is_replayed());
    assert_eq!(
        (&*verdict(&rig.call(json!({"key": "new"})).await), rig.runs(), impatient.runs()),
        ("OK", 3, 0)
    );
}

#[tokio::test]
#[ignore = "needs PostgreSQL and openssl"]
async fn tls_checks_the_servers_certificate() {
    let (server, stranger) = (Postgres::start_with_tls(), Certificates::new());
    let verified = |authority: &Certificates| {
        format!("{}?sslmode=verify-full&sslrootcert={}", server.url(), authority.file("authority.pem"))
    };
    let url = verified(server.certificates());
    drop(open_sql(&url).await);
    assert_eq!(
        run(&url, "SELECT count(*) FROM pg_stat_ssl WHERE ssl AND pid = pg_backend_pid()").await,
        Some(1)
    );
    assert!(SqlStore::connect(verified(&stranger)).await.unwrap_err().to_string().contains("certificate"));
}
