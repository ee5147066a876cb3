package rest

func (a *API) upkeepRoutes() {}
