//! The TPC-DS tables, from the `tpcdsgen` crate. The user brings the queries.

use datafusion::error::{DataFusionError, Result};
use tpcdsgen::config::SessionBuilder;
use tpcdsgen_arrow::*;

use crate::Sessions;

/// Generates the tables, and declares their primary keys to eggplan.
pub async fn load(sessions: &mut Sessions, scale: f64) -> Result<()> {
    let generator = SessionBuilder::new().with_scale_factor(scale).build();
    let generator = generator.map_err(|error| DataFusionError::External(Box::new(error)))?;
    macro_rules! load {
        ($($name:literal $key:expr, $rows:ident;)*) => {$(
            sessions.load($name, &$key, $rows::new(generator.clone())).await?;
        )*};
    }
    load! {
        "call_center" ["cc_call_center_sk"], CallCenterArrow;
        "catalog_page" ["cp_catalog_page_sk"], CatalogPageArrow;
        "catalog_returns" ["cr_item_sk", "cr_order_number"], CatalogReturnsArrow;
        "catalog_sales" ["cs_item_sk", "cs_order_number"], CatalogSalesArrow;
        "customer" ["c_customer_sk"], CustomerArrow;
        "customer_address" ["ca_address_sk"], CustomerAddressArrow;
        "customer_demographics" ["cd_demo_sk"], CustomerDemographicsArrow;
        "date_dim" ["d_date_sk"], DateDimArrow;
        "household_demographics" ["hd_demo_sk"], HouseholdDemographicsArrow;
        "income_band" ["ib_income_band_sk"], IncomeBandArrow;
        "inventory" ["inv_date_sk", "inv_item_sk", "inv_warehouse_sk"], InventoryArrow;
        "item" ["i_item_sk"], ItemArrow;
        "promotion" ["p_promo_sk"], PromotionArrow;
        "reason" ["r_reason_sk"], ReasonArrow;
        "ship_mode" ["sm_ship_mode_sk"], ShipModeArrow;
        "store" ["s_store_sk"], StoreArrow;
        "store_returns" ["sr_item_sk", "sr_ticket_number"], StoreReturnsArrow;
        "store_sales" ["ss_item_sk", "ss_ticket_number"], StoreSalesArrow;
        "time_dim" ["t_time_sk"], TimeDimArrow;
        "warehouse" ["w_warehouse_sk"], WarehouseArrow;
        "web_page" ["wp_web_page_sk"], WebPageArrow;
        "web_returns" ["wr_item_sk", "wr_order_number"], WebReturnsArrow;
        "web_sales" ["ws_item_sk", "ws_order_number"], WebSalesArrow;
        "web_site" ["web_site_sk"], WebSiteArrow;
    }
    Ok(())
}
